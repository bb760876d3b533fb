"""Classifiers: trained here (`training`), or the user's own (`user_files`, `user_objects`).

The user's model is run by its own library (`onnx`, `estimators`, `boosters`, `torch_model`), and
`matching` works out how to feed it a table. Gradients and proofs use a copy of it: the layers of
`network`, or an `ensemble` of trees.
"""
