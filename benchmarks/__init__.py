"""Measures Checkrein from outside, on real processes. A figure counts only if the target's ledger is exact."""
