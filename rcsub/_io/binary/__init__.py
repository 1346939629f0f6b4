"""Binary formats, each read by its own library. None of them unpickles anything."""
