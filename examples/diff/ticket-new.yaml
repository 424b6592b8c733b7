def:
  title: string <= 80
  priority: "'low' | 'high' | 'urgent'"
  customerId?: string
  actions: string[]
  due?: string.date.iso
