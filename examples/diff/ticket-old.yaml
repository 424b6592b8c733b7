def:
  title: string
  priority: "'low' | 'medium' | 'high'"
  customer_id?: string
  actions: string[]
