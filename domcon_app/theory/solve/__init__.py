"""The solvers: repair of rows, questions to a theory, and the programmes under them."""
