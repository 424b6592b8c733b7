# The schemas of both versions are in the program.
contract: ticket
write: 1
versions:
  1:
    prompt: triage-v1
  2:
    prompt: triage-v2
    migrate:
      - move: {from: /subject, to: /title}
      - map: {at: /priority, pairs: [[low, 1], [medium, 2], [high, 3]]}
decisions:
  queue: "self.priority == 3 ? 'pager' : 'inbox'"
