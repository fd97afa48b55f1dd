"""The `delayed_recognition` kind: short-term memory learned by a local rule."""
