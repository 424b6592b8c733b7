def:
  title: string <= 60
  priority: "'low' | 'medium' | 'high'"
  customer_id?: string
  actions: string[]
