"""What every part needs: errors, arrays, seeds, kernels and limits."""
