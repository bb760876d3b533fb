"""Moving invalid rows to valid ones."""
