contract: "started"
# version_key: schemaVersion  # the key in each stored value that holds its version
write: 1  # the version that the model is asked for; CALLPACT_WRITE_STARTED overrides it
sensitive: []  # paths in the newest version to mask in the ledger, such as /customerId
destructive: false
versions:
  1:
    prompt: "started-v1"
    def:
      title: string
      priority: "'low' | 'medium' | 'high'"
      tags?: string[]
  # A released version never changes. Add the next one, with the steps that lead to it:
  # 2:
  #   def: {summary: string}
  #   migrate:
  #     - move: {from: /title, to: /summary}
# invariants:  # CEL over the newest version; a value that breaks one goes to review
#   has-title: size(self.title) > 0
# decisions:  # outcomes that replay must keep
#   queue: "self.priority == 'high' ? 'urgent' : 'normal'"
