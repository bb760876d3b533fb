"""How robust the model is, and the threat, model and attacks that this is measured with."""
