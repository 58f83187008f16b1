"""The built-in Γ strategies. Each implements the public `Strategy` interface, as a plugin does."""
