"""Compare reservoir computing substrates, simulated or measured, on equal terms.

`__init__.pyi` lists the public names. Each loads on first use, so that `rcsub --help` and a plugin
that needs only the contract stay quick to import.
"""

import lazy_loader

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sklearn")  # it needs an extra, so it loads only when it is named


def __dir__() -> list[str]:
    return list(__all__)
