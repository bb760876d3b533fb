"""Proofs for networks and tree ensembles: each row is broken, proven safe, or undecided.

A region is a part of a row's reach. A lead is a rival class's score less that of the class it must
beat. A row is proven when, in every region, the rules leave no record or a bound on the lead is
negative. `search` splits and bounds regions, `climbing` looks for counterexamples, and `exact`
hands what is left to a solver. `prover` gives them turns.
"""

from domcon_app.adversary.proof.prover import prove, proves_first, require_provable
