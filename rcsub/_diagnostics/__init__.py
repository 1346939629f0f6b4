"""Why a substrate computes: measures written once, against the device contract."""
