"""Gaea, the browser viewer (thesis §3.2), and the GIF renderer.

Both access a run only through `Simulation` and `Replay`. A request from the JavaScript client in
`page/` passes through `server` to `session`, which builds its reply with `view_parts`. `protocol`
defines the messages.
"""
