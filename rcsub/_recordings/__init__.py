"""From a lab's files to a state dataset."""
