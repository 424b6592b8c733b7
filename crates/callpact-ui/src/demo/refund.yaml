contract: refund
write: 1
versions:
  1:
    def: {order: string, amount: "number > 0", reason: "'damaged' | 'late' | 'unwanted'", "dry_run?": boolean}
  2:
    def: {order: string, amount: "number > 0", currency: "'EUR' | 'USD'", reason: "'damaged' | 'late' | 'unwanted'", "dry_run?": boolean}
    migrate:
      - add: {at: /currency, value: EUR}
decisions:
  approval: "self.amount > 195.0 ? 'manager' : 'automatic'"
