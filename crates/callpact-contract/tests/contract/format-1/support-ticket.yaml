contract: support-ticket
version_key: schemaVersion    # the key in each value that holds its version
write: 1                      # the version that the model is asked for; every listed version is read
sensitive: [/customerId]      # paths in the newest version; masked wherever callpact stores or logs
destructive: false
versions:
  1:
    prompt: support-v1
    def: {title: string, priority: "'low' | 'medium' | 'high'", actions: "string[]"}
  2:
    prompt: support-v2
    def: {title: string, priority: "1 <= number.integer <= 3", customerId: string, actions: "string[]"}
    migrate:                  # from the version before
      - map: {at: /priority, pairs: [[low, 1], [medium, 2], [high, 3]]}
      - add: {at: /customerId, value: unknown}
invariants:                   # CEL, over the newest version; a failure goes to review
  urgent-has-action: self.priority < 3 || size(self.actions) > 0
decisions:                    # business outcomes that replay must keep
  queue: "self.priority == 3 ? 'urgent' : 'normal'"
