contract: support-ticket
write: 1
versions:
  1:
    prompt: support-v1
    def: {title: string, priority: "'low' | 'medium' | 'high'", actions: "string[]"}
decisions:
  queue: "self.priority == 'high' ? 'urgent' : 'normal'"
