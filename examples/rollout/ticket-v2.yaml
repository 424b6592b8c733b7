contract: support-ticket
write: 1
sensitive: [/customerId]
versions:
  1:
    prompt: support-v1
    def: {title: string, priority: "'low' | 'medium' | 'high'", actions: "string[]"}
  2:
    prompt: support-v2
    def: {title: string, priority: "1 <= number.integer <= 3", customerId: string, actions: "string[]"}
    migrate:
      - map: {at: /priority, pairs: [[low, 1], [medium, 2], [high, 3]]}
      - add: {at: /customerId, value: unknown}
invariants:
  urgent-has-action: self.priority < 3 || size(self.actions) > 0
decisions:
  queue: "self.priority == 3 ? 'urgent' : 'normal'"
