// Connects OpenCode 1 and 2 to context-ledger: tells the binary what happened, and does what it answers.
// Every decision is the binary's. If it is missing, hangs or fails, the client goes on without it.
// `ledger install` writes this file whole, so changes to it do not last.

import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'

const PROGRAMS = ['context-ledger']
const SCOPE = 'user'

const NAME = 'context-ledger'
const TIMEOUT_MS = 10_000
const REST_MS = 60_000
const PATHS = PROGRAMS.map((path) => path.replace(/^~(?=\/)/, homedir))
const PROGRAM = PATHS.find((path) => existsSync(path) && path !== NAME) ?? PATHS.at(-1) ?? NAME
const SERVER = { type: 'local', command: [PROGRAM, 'mcp', '--host', 'opencode'] }
/** Marks what we send, so that it is never taken for the person's words. */
const OURS = { ledger: 'prompt' }

type Point = 'session-start' | 'prompt' | 'gate' | 'after-tool' | 'stop' | 'pre-compact' | 'module'
type Moment = 'turn-start' | 'turn-end' | 'aborted' | 'compact-end'
type Action = { do: 'compact' } | { do: 'submit' | 'fill' | 'notify' | 'status'; text: string }
type Reply = Partial<Record<'context' | 'notice' | 'refusal' | 'instructions', string | null>> & { actions?: Action[] }
type Model = { id: string; providerID: string; limit?: object }
type Info = { parentID?: string; agent?: string }

/** What the two versions do differently. */
interface Client {
  version: 1 | 2
  directory: string
  info(id: string): Promise<Info>
  isEmpty(id: string): Promise<boolean>
  notify(id: string, notice: string): Promise<unknown>
  showStatus?(id: string, status: string): Promise<unknown>
  submit(id: string, text: string): Promise<unknown>
  /** Starts a compaction. The conversation is idle again once it has ended. */
  compact(id: string, model: Model | undefined): Promise<unknown>
}

/** After the binary has hung, it is left alone until this time. */
let restsUntil = 0

async function run(args: string[], payload: object): Promise<string> {
  if (Date.now() < restsUntil) return ''
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', env: { ...process.env, NO_COLOR: '1' } } as const
    const child = execFile(PROGRAM, [...args, '--host', 'opencode'], options, (error, output) => {
      if (error?.killed) restsUntil = Date.now() + REST_MS
      resolve(error ? '' : output)
    })
    // A binary that has ended takes no input, and its end is reported above.
    child.stdin?.on('error', () => {}).end(JSON.stringify(payload))
  })
}

class Conversation {
  model: Model | undefined
  /** A compaction has come since the digest was given. */
  isCompacted = false
  isAborted = false
  private digest: Promise<string> | undefined
  private isTurnOpen = false
  private wasKeptGoing = false
  private awaitsCompaction = false

  constructor(
    private readonly client: Client,
    private readonly id: string,
    /** The fields of every payload. */
    private readonly fields: { session_id: string; agent_id?: string; lacks_agent: boolean },
  ) {}

  static async open(client: Client, id: string): Promise<Conversation> {
    let root = id
    let info = await client.info(id)
    while (info.parentID) {
      root = info.parentID
      info = await client.info(root)
    }
    const agent_id = root === id ? undefined : id
    return new Conversation(client, id, { session_id: root, agent_id, lacks_agent: !info.agent })
  }

  private payload(fields: object): object {
    const { version, directory: cwd } = this.client
    return { ...this.fields, version, cwd, model: this.model?.id, limit: this.model?.limit, ...fields }
  }

  async ask(point: Point, fields: object = {}): Promise<Reply> {
    const reply: Reply = JSON.parse((await run(['hook', point], this.payload(fields))) || '{}')
    if (reply.notice) await this.client.notify(this.id, reply.notice)
    return reply
  }

  /** The digest of the current window. The client does not store it, so it goes with every request. */
  currentDigest(prompt?: string): Promise<string> {
    if (this.digest === undefined || this.isCompacted) {
      // The request goes out without one.
      this.digest = this.start(this.isCompacted, prompt).catch(() => '')
      this.isCompacted = false
    }
    return this.digest
  }

  private async start(isCompacted: boolean, prompt?: string): Promise<string> {
    const source = isCompacted ? 'compact' : (await this.client.isEmpty(this.id)) ? 'startup' : 'resume'
    const { context } = await this.ask('session-start', { source, prompt })
    await this.report('turn-start')
    return context ?? ''
  }

  /** Returns the text that goes with a prompt. */
  async prompt(prompt: string, skills: string[]): Promise<string | null | undefined> {
    await this.currentDigest(prompt)
    this.wasKeptGoing = false
    return (await this.ask('prompt', { prompt, skills })).context
  }

  request(): Promise<string> {
    this.isTurnOpen = true
    return this.currentDigest()
  }

  /** Returns the reason, if the call is denied. */
  async gate(tool_name: string, tool_input: unknown): Promise<string | null | undefined> {
    if (tool_name !== 'skill' && !tool_name.startsWith(NAME)) return
    return (await this.ask('gate', { tool_name, tool_input })).refusal
  }

  async idle(): Promise<void> {
    if (this.fields.agent_id) return
    if (this.awaitsCompaction) {
      this.awaitsCompaction = false
      await this.currentDigest()
      await this.report('compact-end')
    } else if (this.isTurnOpen) {
      await this.endTurn()
    }
    if (this.client.showStatus) await this.client.showStatus(this.id, (await run(['statusline'], this.payload({}))).trim())
  }

  private async endTurn(): Promise<void> {
    const wasAborted = this.isAborted
    this.isTurnOpen = false
    this.isAborted = false
    if (wasAborted) return this.report('aborted')
    const { refusal } = await this.ask('stop', { stop_hook_active: this.wasKeptGoing })
    this.wasKeptGoing = Boolean(refusal)
    await (refusal ? this.client.submit(this.id, refusal) : this.report('turn-end'))
  }

  private async report(moment: Moment): Promise<void> {
    for (const action of (await this.ask('module', { moment, has_draft: true })).actions ?? []) {
      if (action.do === 'submit') await this.client.submit(this.id, action.text)
      if (action.do === 'notify') await this.client.notify(this.id, action.text)
      if (action.do === 'compact') {
        this.awaitsCompaction = true
        await this.client.compact(this.id, this.model)
      }
    }
  }
}

/** Runs `work` on a conversation. No failure of ours reaches the client. */
type Within = <T>(id: string, work: (conversation: Conversation) => Promise<T> | T) => Promise<T | undefined>

function conversationsOf(client: Client): Within {
  const open = new Map<string, Promise<Conversation>>()
  return async (id, work) => {
    const conversation = open.get(id) ?? Conversation.open(client, id)
    open.set(id, conversation)
    try {
      return await work(await conversation)
    } catch {
      return undefined
    }
  }
}

/** Of a project's install and the person's, the one that loads first serves a folder. */
function servesFolder(directory: string): boolean {
  const shared = globalThis as { contextLedgerScopes?: Record<string, string> }
  shared.contextLedgerScopes = { [directory]: SCOPE, ...shared.contextLedgerScopes }
  return shared.contextLedgerScopes[directory] === SCOPE
}

// OpenCode 1. These types are the part of its API that we use.

type Of = { sessionID: string }
type Part = { type: string; text?: string; synthetic?: boolean; metadata?: Record<string, string> }
type Call<T = unknown> = (request: object) => Promise<{ data?: T }>
type Api1 = {
  session: { get: Call<Info>; messages: Call<unknown[]>; promptAsync: Call; summarize: Call }
  tui: { showToast: Call }
}
type Event1 = { type: string; properties: Partial<Of> & { error?: { name: string } } }

async function server({ client: api, directory }: { client: Api1; directory: string }) {
  if (!servesFolder(directory)) return {}
  /** The agent and the model of each conversation's last prompt, which ours keep. */
  const choices = new Map<string, object>()
  const within = conversationsOf({
    version: 1,
    directory,
    info: async (id) => (await api.session.get({ path: { id } })).data ?? {},
    isEmpty: async (id) => !(await api.session.messages({ path: { id }, query: { limit: 1 } })).data?.length,
    notify: (_, message) => api.tui.showToast({ body: { message, variant: 'info' } }),
    submit: (id, text) =>
      api.session.promptAsync({ path: { id }, body: { ...choices.get(id), parts: [{ type: 'text', text, metadata: OURS }] } }),
    compact: (id, model) =>
      api.session.summarize({ path: { id }, body: { providerID: model?.providerID, modelID: model?.id } }),
  })
  return {
    config: async (config: { mcp?: object }) => {
      config.mcp = { [NAME]: SERVER, ...config.mcp }
    },
    'shell.env': async ({ sessionID }: Partial<Of>, { env }: { env: Record<string, string> }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
    },
    'command.execute.before': async (input: { command: string; arguments: string }, { parts }: { parts: Part[] }) => {
      for (const [place, part] of parts.filter((part) => part.type === 'text').entries()) {
        part.metadata = { ...part.metadata, ledger: 'command', name: input.command, typed: place ? '' : input.arguments }
      }
    },
    'chat.message': ({ sessionID }: Of, { message, parts }: { message: { id: string; agent: string; model: object }; parts: Part[] }) =>
      within(sessionID, async (conversation) => {
        choices.set(sessionID, { agent: message.agent, model: message.model })
        const first = parts.find((part) => part.type === 'text' && !part.synthetic)
        if (!first || first.metadata?.ledger === OURS.ledger) return
        const { typed = first.text ?? '', name } = first.metadata ?? {}
        const text = await conversation.prompt(typed, name ? [name] : [])
        // Parts are ordered by id, and this one sorts after the client's own.
        const own = { id: `prt_z${message.id}`, sessionID, messageID: message.id }
        if (text) parts.push({ ...own, type: 'text', text, synthetic: true })
      }),
    'experimental.chat.system.transform': async ({ sessionID }: Partial<Of>, { system }: { system: string[] }) => {
      const digest = sessionID && (await within(sessionID, (conversation) => conversation.currentDigest()))
      // Some providers take only one system message.
      if (digest) system.push(`${system.pop() ?? ''}\n\n${digest}`)
    },
    'chat.params': ({ sessionID, agent, model }: Of & { agent: string; model: Model }) =>
      within(sessionID, async (conversation) => {
        if (['title', 'compaction'].includes(agent)) return
        conversation.model = model
        await conversation.request()
      }),
    'tool.execute.before': async ({ sessionID, tool }: Of & { tool: string }, { args }: { args: unknown }) => {
      const refusal = await within(sessionID, (conversation) => conversation.gate(tool, args))
      if (refusal) throw new Error(refusal)
    },
    'tool.execute.after': ({ sessionID, args }: Of & { args: unknown }, result?: { output?: string }) =>
      within(sessionID, async (conversation) => {
        if (result?.output === undefined) return
        const { context } = await conversation.ask('after-tool', { tool_input: args })
        if (context) result.output += `\n\n${context}`
      }),
    'experimental.session.compacting': ({ sessionID }: Of, { context }: { context: string[] }) =>
      within(sessionID, async (conversation) => {
        const { instructions } = await conversation.ask('pre-compact')
        if (instructions) context.push(instructions)
      }),
    event: async ({ event: { type, properties } }: { event: Event1 }) => {
      if (!properties.sessionID || !['session.compacted', 'session.error', 'session.idle'].includes(type)) return
      await within(properties.sessionID, async (conversation) => {
        if (type === 'session.compacted') conversation.isCompacted = true
        if (properties.error?.name === 'MessageAbortedError') conversation.isAborted = true
        if (type === 'session.idle') await conversation.idle()
      })
    },
  }
}

// OpenCode 2.

type Hook<Events> = <Name extends keyof Events>(name: Name, handle: (event: Events[Name]) => Promise<void>) => Promise<unknown>
type Request2 = Of & { model: Model; system: { type: 'text'; text: string }[] }
type ToolCall2 = Of & { tool: string; input: unknown }
type Api2 = {
  location: { directory: string }
  session: Record<'synthetic' | 'compact', (input: object) => Promise<unknown>> & {
    get(input: Of): Promise<Info>
    context(input: Of): Promise<unknown[]>
    hook: Hook<{
      prompt: Of & { prompt: { text: string; skills?: { id: string }[] } }
      context: Request2
      compaction: Request2
      'experimental.idle': Of
    }>
  }
  tool: { hook: Hook<{ 'execute.before': ToolCall2; 'execute.after': ToolCall2 }> }
  model: { list(): Promise<{ data: Model[] }> }
  mcp: { transform(edit: (servers: { get(name: string): unknown; set(name: string, config: object): void }) => void): Promise<unknown> }
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<{ type: string; data?: Partial<Of> }> }
  rpc: { register(definition: object, handlers: object): Promise<{ events: { emit(name: string, data: object): Promise<void> } }> }
}

async function setup(api: Api2): Promise<(() => void) | undefined> {
  const { directory } = api.location
  if (!servesFolder(directory)) return
  // The screen is another process. Our module there listens to this.
  const screen = await api.rpc.register({ id: NAME, methods: {}, events: { show: { schema: { type: 'object' } } } }, {})
  const inject = (sessionID: string, text: string, resume: boolean) =>
    api.session.synthetic({ sessionID, text, resume, metadata: OURS })
  const within = conversationsOf({
    version: 2,
    directory,
    info: (sessionID) => api.session.get({ sessionID }),
    isEmpty: async (sessionID) => (await api.session.context({ sessionID })).length === 0,
    notify: (sessionID, notice) => screen.events.emit('show', { sessionID, notice }),
    showStatus: (sessionID, status) => screen.events.emit('show', { sessionID, status }),
    submit: (sessionID, text) => inject(sessionID, text, true),
    compact: (sessionID) => api.session.compact({ sessionID }),
  })

  await api.mcp.transform((servers) => {
    if (!servers.get(NAME)) servers.set(NAME, { ...SERVER, codemode: false })
  })
  await api.session.hook('prompt', ({ sessionID, prompt }) =>
    within(sessionID, async (conversation) => {
      const text = await conversation.prompt(prompt.text, prompt.skills?.map((skill) => skill.id) ?? [])
      if (text) await inject(sessionID, text, false)
    }),
  )
  await api.session.hook('context', ({ sessionID, model, system }) =>
    within(sessionID, async (conversation) => {
      const isSame = (other?: Model) => other?.id === model.id && other.providerID === model.providerID
      if (!isSame(conversation.model)) conversation.model = (await api.model.list()).data.find(isSame)
      const text = await conversation.request()
      if (text) system.push({ type: 'text', text })
    }),
  )
  await api.session.hook('compaction', ({ sessionID, system }) =>
    within(sessionID, async (conversation) => {
      const { instructions } = await conversation.ask('pre-compact')
      if (instructions) system.push({ type: 'text', text: instructions })
      // The event that tells of its end can come after the next request.
      conversation.isCompacted = true
    }),
  )
  await api.session.hook('experimental.idle', ({ sessionID }) => within(sessionID, (conversation) => conversation.idle()))
  await api.tool.hook('execute.before', async ({ sessionID, tool, input }) => {
    const refusal = await within(sessionID, (conversation) => conversation.gate(tool, input))
    if (refusal) throw new Error(refusal)
  })
  await api.tool.hook('execute.after', ({ sessionID, input }) =>
    within(sessionID, async (conversation) => {
      const { context } = await conversation.ask('after-tool', { tool_input: input })
      if (context) await inject(sessionID, context, false)
    }),
  )

  const listening = new AbortController()
  const listen = async () => {
    for await (const { type, data } of api.event.subscribe({ signal: listening.signal })) {
      if (!data?.sessionID || !['session.compaction.failed', 'session.execution.interrupted'].includes(type)) continue
      await within(data.sessionID, async (conversation) => {
        if (type === 'session.compaction.failed') {
          conversation.isCompacted = false
        } else {
          conversation.isAborted = true
          await conversation.idle()
        }
      })
    }
  }
  listen().catch(() => {})
  return () => listening.abort()
}

export default { id: `${NAME}-${SCOPE}`, server, setup }
