"""Models, threats, attacks and proofs. Only the modules that need torch import it."""
