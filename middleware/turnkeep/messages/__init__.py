"""Reading and copying chat messages in any of the shapes that SDKs use."""
