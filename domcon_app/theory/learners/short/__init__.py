"""The parts of the short-rule learner."""
