"""Which commands there are, and where each one's function is."""

# Each row is a heading in the help, a module in `commands`, and that module's commands.
SECTIONS = (
    ("Notes", "notes", "init write read list update tags"),
    ("History", "history", "versions diff restore archive unarchive"),
    ("Questions", "questions", "ask answer questions"),
    ("Search", "search", "search embed"),
    ("Search", "sources", "sources"),
    ("Learning", "learning", "run attribute mark runs stats prune"),
    ("Upkeep", "review", "status review"),
    ("Upkeep", "upkeep", "pin unpin supersede links mv rm doctor"),
    ("Upkeep", "trust", "similar redact trash"),
    ("Files and memory", "files", "grep edit files"),
    ("Files and memory", "memory", "memory"),
    ("Agents", "hosts", "connect hook"),
    ("Agents", "agents", "context mcp"),
    ("Sharing", "sharing", "sync git export import"),
)
# The commands that `loom --help` describes, in the order that a newcomer needs them.
EVERYDAY = (
    "init",
    "connect",
    "write",
    "search",
    "read",
    "sync",
    "status",
    "list",
    "update",
    "mark",
    "doctor",
)
# The commands that have subcommands.
GROUPS = {
    "files": "read write ls exists rm glob",
    "memory": "save get search list delete",
    "git": "setup",
    "trash": "list restore empty",
    "sources": "list add remove",
}
# The subcommand that runs when none is named.
DEFAULTS = {"sources": "list"}
# Other tools' names for loom's commands. They lead to a suggestion and are not aliases.
OTHER_WORDS = {
    "read": "show get cat view open",
    "write": "add new note create save",
    "list": "ls",
    "search": "find query",
    "rm": "delete remove del",
    "archive": "delete remove",
    "mv": "rename move",
    "versions": "log history",
    "doctor": "check",
    "sync": "push pull",
}
# The commands that only programs call, each with its module. The key is the group, or "" for the top level.
HIDDEN = {"": {"complete": "completion"}, "git": {"merge-driver": "sharing"}}
# The heading of the options that every command takes.
SHARED = "Shared options"
