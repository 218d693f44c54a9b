"""Tables as people save them: curves, manifests and features."""
