contract: support-ticket
write: 2
sensitive: [/customerId]
versions:
  1:
    def: {title: string, priority: "'low' | 'medium' | 'high'", actions: "string[]"}
  2:
    schema:
      type: object
      required: [title, priority, customerId, actions]
      properties:
        title: {type: string, description: What the customer needs}
        priority: {enum: [low, medium, high], description: How soon someone should look at it}
        customerId: {type: string}
        actions: {type: array, items: {type: string}, description: What support should do next}
    migrate:
      - add: {at: /customerId, value: unknown}
invariants:
  high-priority-has-an-action: self.priority != 'high' || size(self.actions) > 0
