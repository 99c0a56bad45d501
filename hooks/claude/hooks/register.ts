// The hands of the handoff: tells the binary what happened and does what it answers.
// Every decision is the binary's. A command hook can neither compact nor fill the prompt box.

import type { EngineInterface, Register } from 'claude-code'

const BINARY = 'context-ledger'
const MISSING =
  'The context-ledger program is not on your PATH, so this plugin does nothing. ' +
  'To get it, run "cargo install --locked --path ." in a clone of the context-ledger repository.'

type Moment = 'start' | 'turn-start' | 'turn-end' | 'aborted' | 'compact-end'
type Action = { do: 'compact' } | { do: 'submit' | 'fill' | 'notify' | 'status'; text: string }

let interactive = false
let startedId: string | undefined
let saidMissing = false

async function ask($: EngineInterface, moment: Moment): Promise<Action[]> {
  const [id, cwd, model, { context }, draft] = await Promise.all([
    $.session.id(),
    $.session.root(),
    $.session.model(),
    $.session.usage({ breakdown: 'summary' }),
    $.prompt.read(),
  ])
  const stdin = JSON.stringify({
    session_id: id,
    cwd,
    moment,
    interactive,
    has_draft: draft.text !== '',
    tokens: context.tokens,
    model,
    context_window: {
      context_window_size: context.window,
      usable: context.breakdown?.rawMaxTokens,
      compacts_at: context.breakdown?.autoCompactThreshold,
    },
  })
  try {
    const { stdout } = await $.process.run([BINARY, 'hook', 'module', '--scope', 'plugin'], { stdin })
    return stdout.trim() === '' ? [] : (JSON.parse(stdout) as { actions: Action[] }).actions
  } catch (error) {
    const missing = /ENOENT|not found/i.test(String(error))
    if (missing && !saidMissing) $.ui.log(MISSING)
    else $.ui.log(String(error), { to: 'debug' })
    saidMissing ||= missing
    return []
  }
}

async function perform($: EngineInterface, action: Action): Promise<void> {
  switch (action.do) {
    case 'submit': {
      const { drop } = await $.prompt.submit({ text: action.text })
      // No turn will end for a prompt that never entered.
      if (drop !== undefined) await report($, 'aborted')
      return
    }
    case 'compact':
      try {
        await $.command.run({ command: 'compact' })
      } finally {
        await report($, 'compact-end')
      }
      return
    case 'fill':
      // Appending keeps what the person typed since we looked at the box.
      await $.prompt.fill({ text: action.text, mode: 'append' })
      return
    case 'notify':
      return $.ui.log(action.text)
    case 'status':
      return $.ui.status(action.text || undefined)
  }
}

async function report($: EngineInterface, moment: Moment): Promise<void> {
  const actions = await ask($, moment)
  // From a timer: a prompt or a compaction waits for the turn, and the turn waits for our hook.
  $.clock.after(0, async () => {
    for (const action of actions) await perform($, action)
  })
}

/** Both of the client's start events can name one conversation, which starts only once. */
async function start($: EngineInterface): Promise<void> {
  const id = await $.session.id()
  if (id === startedId) return
  startedId = id
  await report($, 'start')
}

export const register: Register = (on) => {
  on('session.start', async ($, e, next) => {
    interactive = e.isInteractive
    await start($)
    return next(e)
  })

  // /clear and /resume change the conversation without another `session.start`.
  on('classic.SessionStart', async ($, e, next) => {
    const result = await next(e)
    if (startedId !== undefined) $.clock.after(0, () => start($))
    return result
  })

  on('turn.start', async ($, e, next) => {
    if (e.agentId === undefined) await report($, 'turn-start')
    return next(e)
  })

  on('turn.complete', async ($, e, next) => {
    const result = await next(e)
    if (e.agentId === undefined) await report($, e.reason === 'answer' ? 'turn-end' : 'aborted')
    return result
  })
}
