"""Python objects with scikit-learn's interface, and copies of their layers and trees."""
