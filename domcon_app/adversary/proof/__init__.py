"""Proofs for networks and tree ensembles: each row is broken, proven safe, or undecided."""

from domcon_app.adversary.proof.prover import prove, proves_first, require_provable
