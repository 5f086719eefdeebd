"""The ledger, and the caps that bound it."""
