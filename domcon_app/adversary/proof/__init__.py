"""Proofs for linear and ReLU models: each row is broken, proven safe, or undecided."""

from domcon_app.adversary.proof.prover import prove, require_provable

__all__ = ["prove", "require_provable"]
