"""Compare reservoir computing substrates, simulated or measured, on equal terms.

`__init__.pyi` lists the public names. Each loads on first use, so that `rcsub --help` and a plugin
that needs only the contract stay quick to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
