"""Records each conversation in a host as a run. Hooks show it notes, and collect evidence of how it went.

Most events are idle: they need no notebook. The modules on their path import little, not even `typing`.
"""
