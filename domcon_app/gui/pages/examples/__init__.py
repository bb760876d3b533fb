"""The Examples page: every attacked row, and an inspector for one."""
