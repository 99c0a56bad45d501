// The table of cards. It draws one page of matches at a time, so its cost follows the page and not the
// ledger. Text goes in only as text nodes.

/**
 * `Row` in cards.rs is the other end.
 * @typedef {object} Card
 * @property {number} id
 * @property {string} kind
 * @property {string} text
 * @property {string} author
 * @property {string} state
 * @property {boolean} [pinned]
 * @property {boolean} [hot]
 * @property {boolean} [spilled]
 * @property {boolean} [untrusted]
 * @property {string} date
 * @property {string} [conversation]
 * @property {string} [standing]
 * @property {string} [sentence]
 * @property {[time: string, what: string, replacedBy: number | null][]} history
 */

const PAGE = 50
/** A longer text is folded until its card is opened. */
const FOLD_CHARS = 280
const FOLD_LINES = 4
const TITLE_CHARS = 80

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
function find(selector, type) {
  const found = document.querySelector(selector)
  if (found instanceof type) return found
  throw new Error(`the page lacks ${selector}`)
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

/** @param {string} name */
const choice = (name) => find(`select[name=${name}]`, HTMLSelectElement)
const [kind, state, author, place] = [choice('kind'), choice('state'), choice('author'), choice('place')]
const filters = find('#filters', HTMLFormElement)
const search = find('input[name=words]', HTMLInputElement)
const table = find('table.cards', HTMLTableElement)
const rows = find('table.cards tbody', HTMLTableSectionElement)
const count = find('#count', HTMLElement)
const more = find('#more', HTMLButtonElement)

/** @type {Card[]} */
const cards = JSON.parse(find('#data', HTMLScriptElement).text)
const nouns = new Map(Array.from(kind.options, (option) => [option.value, option.text]))
const conversation = find('input[name=conversation]', HTMLInputElement)
/** Each is kept in the address under its name. */
const controls = [search, kind, state, author, place, conversation]
const panels = new Map(
  Array.from(document.querySelectorAll('details.conversation'), (panel) => [panel.getAttribute('data-conversation'), panel]),
)

/** @param {string} text */
const searchable = (text) => text.normalize('NFD').replace(/[\u0300-\u036f]/g, '').toLowerCase()
/**
 * The words of the cards by their stem, as the ledger's own index has them.
 * @type {Map<string, string[]>}
 */
const forms = new Map(Object.entries(JSON.parse(find('#forms', HTMLScriptElement).text)))
const stems = new Map(Array.from(forms).flatMap(([stem, words]) => words.map((word) => [word, stem])))
/** A word that no card holds goes by a stem that it starts with, if no more than this is left. */
const ENDING_CHARS = 4

/**
 * A typed word, and the words of the cards that share its stem.
 * @param {string} word
 */
function formsOf(word) {
  const starts = Array.from({ length: ENDING_CHARS + 1 }, (_, cut) => word.slice(0, word.length - cut))
  const guesses = [stems.get(word) ?? word.replace(/y$/, 'i'), ...starts.filter((start) => start.length > 2)]
  return [word, ...(forms.get(guesses.find((stem) => forms.has(stem)) ?? '') ?? [])]
}

const texts = cards.map((card) => searchable(`${card.text} ${card.sentence ?? ''}`))
/** @type {string[][]} */
let searched = []

/**
 * A text with each word that matches the search marked.
 * @param {string} text
 */
function highlighted(text) {
  const isMatch = (/** @type {string} */ word) => searched.flat().some((form) => searchable(word).includes(form))
  if (searched.length === 0) return [text]
  return text.split(/(\s+)/).map((word) => (isMatch(word) ? make('mark', {}, word) : word))
}

/** @param {Card} card */
function commandsOf(card) {
  const closing = ['task', 'open_question'].includes(card.kind) ? 'done' : 'retire'
  const verbs = card.state === 'live' ? [card.pinned ? 'unpin' : 'pin', closing] : ['restore']
  const commands = [...verbs, 'forget'].map((verb) => make('code', {}, `ledger ${verb} ${card.id}`))
  return make('p', { className: 'commands' }, ...commands)
}

/** @param {Card} card */
function linkToConversation(card) {
  const panel = panels.get(card.conversation ?? '')
  if (!(panel instanceof HTMLDetailsElement)) return []
  const title = Array.from(panel.querySelector('.title')?.textContent ?? '')
  const link = make('a', { href: '#conversations' }, title.slice(0, TITLE_CHARS).join(''))
  link.addEventListener('click', (event) => {
    event.preventDefault()
    panel.open = true
    panel.closest('details.earlier')?.setAttribute('open', '')
    panel.scrollIntoView()
    panel.querySelector('summary')?.focus({ preventScroll: true })
  })
  return [make('p', { className: 'quiet origin' }, 'In the conversation ', link)]
}
let matches = cards
let shown = 0

/** @param {Card} card */
function marksOf(card) {
  const standing = card.state !== 'live' ? card.state : card.hot ? 'hot' : 'cold'
  const marks = [standing, card.pinned && 'pinned', card.spilled && 'spilled', card.untrusted && 'untrusted']
  return marks.filter((mark) => typeof mark === 'string')
}

/** @param {Card} card */
function historyOf(card) {
  const steps = card.history.map(([time, what, replacedBy]) => {
    const words = make('span', {}, what)
    if (replacedBy !== null) {
      const link = make('a', { href: '#cards' }, `#${replacedBy}`)
      link.dataset.search = link.text
      words.append(', replaced by ', link)
    }
    return make('li', {}, make('time', {}, time), words)
  })
  const list = make('ol', { className: 'steps', ariaLabel: `History of card ${card.id}` }, ...steps)
  return make('tr', { className: 'history' }, make('td', {}), make('td', { colSpan: 5 }, list, ...linkToConversation(card), commandsOf(card)))
}

/** @param {Card} card */
function rowOf(card) {
  const toggle = make('button', { type: 'button', ariaExpanded: 'false' }, `#${card.id}`)
  const isLong = card.text.length > FOLD_CHARS || card.text.split('\n').length > FOLD_LINES
  const marks = marksOf(card).map((mark) => make('span', { className: `mark ${mark}` }, mark))
  if (card.standing) marks.push(make('span', { className: 'mark stale' }, card.standing))
  const words = [make('p', { dir: 'auto', className: isLong ? 'long' : '' }, ...highlighted(card.text))]
  if (card.sentence) words.push(make('p', { dir: 'auto', className: 'quiet cited' }, ...highlighted(card.sentence)))
  const row = make(
    'tr',
    { className: `card ${card.state}` },
    make('th', { scope: 'row' }, toggle),
    make('td', { className: `kind ${card.kind}` }, nouns.get(card.kind) ?? card.kind),
    make('td', { className: 'text' }, ...words),
    make('td', { className: 'marks' }, ...marks),
    make('td', { className: 'quiet author' }, card.author),
    make('td', { className: 'quiet' }, card.date),
  )
  toggle.addEventListener('click', () => {
    const isOpen = row.classList.toggle('open')
    toggle.ariaExpanded = String(isOpen)
    if (isOpen) row.after(historyOf(card))
    else row.nextElementSibling?.remove()
  })
  return row
}

function showPage() {
  const added = matches.slice(shown, shown + PAGE).map(rowOf)
  rows.append(...added)
  shown += added.length
  const [visible, found, all] = [shown, matches.length, cards.length].map((number) => number.toLocaleString('en'))
  const total = `${all} ${cards.length === 1 ? 'card' : 'cards'}`
  const summary = matches.length === cards.length ? total : `${found} of ${total}`
  more.hidden = shown === matches.length
  table.hidden = shown === 0
  count.textContent = shown === 0 ? 'No cards match.' : more.hidden ? summary : `${summary}, ${visible} shown`
  return added
}

function refresh() {
  const words = searchable(search.value).split(/\s+/).filter(Boolean)
  // `#12` names that card if there is one. `12` finds it too, beside the texts that hold 12.
  const id = Number(/^#?(\d+)$/.exec(words.join(' '))?.[1])
  const isNamed = words[0]?.startsWith('#') && cards.some((card) => card.id === id)
  const wanted = { kind: kind.value, state: state.value, author: author.value, place: place.value }
  searched = isNamed ? [] : words.map(formsOf)
  matches = cards.filter(
    (card, at) =>
      (!wanted.kind || card.kind === wanted.kind) &&
      (!wanted.state || card.state === wanted.state) &&
      (!wanted.author || card.author === wanted.author) &&
      (!wanted.place || marksOf(card).includes(wanted.place)) &&
      (!conversation.value || card.conversation === conversation.value) &&
      (card.id === id || (!isNamed && searched.every((word) => word.some((form) => texts[at]?.includes(form))))),
  )
  shown = 0
  rows.replaceChildren()
  showPage()
}

function refreshAndRemember() {
  refresh()
  const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value])
  history.replaceState(null, '', chosen.length > 0 ? `#${new URLSearchParams(chosen)}` : '#cards')
}

function refreshFromAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1))
  for (const control of controls) control.value = chosen.get(control.name) ?? ''
  refresh()
  if (controls.some((control) => control.value)) filters.scrollIntoView()
}

/** @param {{ search?: string, place?: string, of?: string }} wanted */
function showOnly(wanted) {
  for (const select of [kind, state, author]) select.value = ''
  search.value = wanted.search ?? ''
  place.value = wanted.place ?? ''
  conversation.value = wanted.of ?? ''
  refreshAndRemember()
}

window.addEventListener('hashchange', () => location.hash.includes('=') && refreshFromAddress())
filters.addEventListener('input', refreshAndRemember)
filters.addEventListener('submit', (event) => event.preventDefault())
filters.addEventListener('reset', () => showOnly({}))
more.addEventListener('click', () => showPage()[0]?.querySelector('button')?.focus())

document.addEventListener('click', (event) => {
  const link = event.target
  if (!(link instanceof HTMLAnchorElement && (link.dataset.search || link.dataset.place || link.dataset.of))) return
  event.preventDefault()
  showOnly(link.dataset)
  filters.scrollIntoView()
  rows.querySelector('button')?.focus({ preventScroll: true })
})

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return
  if (event.key === '/' && event.target !== search && !filters.hidden) {
    event.preventDefault()
    search.focus()
    search.select()
  }
})

filters.hidden = find('.foot', HTMLElement).hidden = cards.length === 0
refreshFromAddress()
