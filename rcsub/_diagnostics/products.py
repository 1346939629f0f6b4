"""The inner loop of the processing capacity."""

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.jit import jit


@jit
def fill_products(polynomials: Floats, factors: Indices, start: int, rows: int) -> Floats:
    """Row k is the product of polynomials[degree] at t - delay, over factors[k]."""
    products = np.ones((len(factors), rows))
    for k in range(len(factors)):
        product = products[k]
        for delay, degree in factors[k]:
            past = polynomials[degree, start - delay : start - delay + rows]
            for t in range(rows):
                product[t] *= past[t]
    return products
