def: Task
scope:
  Task:
    title: string > 0
    done: boolean = false
    steps?: Task[]
