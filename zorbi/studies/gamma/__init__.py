"""The Γ study: a comparison of Γ update strategies under message delay and loss."""
