"""Why a substrate computes: measures of a device, `diagnose` and `sweep`."""
