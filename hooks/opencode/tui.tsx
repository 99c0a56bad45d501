// Shows context-ledger's notices and its status line in OpenCode 2, whose screen is a process of its own.

declare global {
  namespace JSX {
    interface IntrinsicElements {
      text: object
    }
  }
}

type Shown = { sessionID: string; notice?: string; status?: string }
type Statuses = Record<string, string>

/** The part of the client's API that we use. */
type Api = {
  data: { listen(handle: (event: { details: { type: string; data: Shown } }) => void): () => void }
  storage: { memory(key: string, options: { initial: Statuses }): [Statuses, (change: (draft: Statuses) => void) => void] }
  ui: {
    toast: { show(toast: { message: string; sessionID: string }): void }
    slot(claim: { append: 'sidebar.footer'; render(input: { sessionID: string }): unknown }): unknown
  }
}

function setup(api: Api): () => void {
  const [statuses, change] = api.storage.memory('statuses', { initial: {} })
  api.ui.slot({ append: 'sidebar.footer', render: (input) => <text>{statuses[input.sessionID] ?? ''}</text> })
  return api.data.listen(({ details }) => {
    if (details.type !== 'rpc.context-ledger.show') return
    const { sessionID, notice, status } = details.data
    if (notice) api.ui.toast.show({ message: notice, sessionID })
    if (status === undefined) return
    change((draft) => {
      draft[sessionID] = status
    })
  })
}

export default { id: 'context-ledger-screen', setup }
