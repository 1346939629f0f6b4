"""Tables of delimited text, as instruments and people write them."""
