// The table of cards. It draws one page of matches at a time, so its cost follows the page and not the
// ledger. Text goes in only as text nodes.

/**
 * `Row` in cards.rs is the other end.
 * @typedef {object} Card
 * @property {number | string} id A card for every project has one such as `g3`.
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
 * @property {string[]} [doubts]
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
const conversation = choice('conversation')
/** Each is kept in the address under its name. */
const controls = [search, kind, state, author, place, conversation]
const panels = new Map(
  Array.from(document.querySelectorAll('details.conversation'), (panel) => [panel.getAttribute('data-conversation'), panel]),
)

const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670]|\u0640/g
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]+/gu
const PART_BREAK = /(?<=\P{Lu})(?=\p{Lu})|(?=\p{Lu}\p{Ll})/u
const HASH = /^(?=.*\d)[\da-f]{7,}$/
/** In a language other than English, a word goes by a stem that it starts with, if no more than this is left. */
const ENDING_CHARS = 4

/** @param {string} text */
const folded = (text) => text.normalize('NFKD').replace(ACCENTS, '').toLowerCase().normalize('NFC')
/** @param {string} text */
const wordsOf = (text) => text.replace(UNSPACED, ' $& ').match(/[\p{L}\p{N}\p{M}]+/gu) ?? []
/** @param {string} stem */
const startOf = (stem) => Array.from(stem).slice(0, -2).join('')
/**
 * `Forms` in forms.rs.
 * @type {Map<string, string>}
 */
const forms = new Map(Object.entries(JSON.parse(find('#forms', HTMLScriptElement).text)))
const stems = new Map(
  Array.from(forms).flatMap(([stem, tails]) => tails.split(' ').map((tail) => [startOf(stem) + tail, stem])),
)

/**
 * As the ledger's own index has it.
 * @param {string} typed
 */
function stemOf(typed) {
  const word = folded(typed)
  if (/^\w*$/.test(word)) return HASH.test(word) ? word.slice(0, 7) : (stems.get(word) ?? word)
  const starts = Array.from({ length: ENDING_CHARS + 1 }, (_, cut) => word.slice(0, word.length - cut))
  return stems.get(word) ?? starts.find((start) => start.length >= ENDING_CHARS && forms.has(start)) ?? word
}

/**
 * A name counts whole and in its parts.
 * @param {string} text
 */
const stemsOf = (text) => new Set(wordsOf(text).flatMap((word) => [word, ...word.split(PART_BREAK)].map(stemOf)))

/** @typedef {{ text: string, folded: string, stems?: Set<string> }} Searchable */
/**
 * @param {string} text
 * @returns {Searchable}
 */
const searchable = (text) => ({ text, folded: folded(text) })
const texts = cards.map((card) => searchable(`${card.text} ${card.sentence ?? ''}`))

/**
 * The test of whether a text holds a typed word, or one that begins so.
 * @param {string} word
 * @param {boolean} isBegun
 * @returns {(text: Searchable) => boolean}
 */
function testFor(word, isBegun) {
  const letters = folded(word)
  if (isBegun || word.match(UNSPACED)) return (text) => text.folded.includes(letters)
  const spellings = [[word], word.split(PART_BREAK)].map((parts) => parts.map(stemOf))
  const start = startOf(spellings[1]?.[0] ?? '')
  return (text) => {
    // Few texts have to be taken apart.
    if (!text.folded.includes(start)) return false
    text.stems ??= stemsOf(text.text)
    const held = text.stems
    return spellings.some((parts) => parts.every((stem) => held.has(stem)))
  }
}

/** @type {((text: Searchable) => boolean)[]} */
let searched = []

/**
 * A text with each word that matches the search marked.
 * @param {string} text
 */
function highlighted(text) {
  if (searched.length === 0) return [text]
  const isMatch = (/** @type {string} */ word) => searched.some((holds) => holds(searchable(word)))
  return text.split(/(\s+)/).map((word) => (isMatch(word) ? make('mark', {}, word) : word))
}

/** @param {Card} card */
const nameOf = (card) => (typeof card.id === 'number' ? `#${card.id}` : card.id)

const VERBS = {
  pin: 'puts it first in every digest',
  unpin: 'lets it compete for room again',
  done: 'closes it as settled',
  retire: 'closes it, since it no longer holds',
  restore: 'makes it live again',
  forget: 'erases it for good',
}

/** @param {Card} card */
function commandsOf(card) {
  const closing = ['task', 'open_question'].includes(card.kind) ? 'done' : 'retire'
  const verbs = [...(card.state === 'live' ? [card.pinned ? 'unpin' : 'pin', closing] : ['restore']), 'forget']
  const commands = Object.entries(VERBS)
    .filter(([verb]) => verbs.includes(verb))
    .map(([verb, effect]) => make('li', {}, make('code', {}, `ledger ${verb} ${card.id}`), ` ${effect}.`))
  return make('ul', { className: 'commands' }, ...commands)
}

/** @param {Card} card */
function linkToConversation(card) {
  const panel = panels.get(card.conversation ?? '')
  if (!(panel instanceof HTMLDetailsElement)) return []
  const title = Array.from(panel.querySelector('.title')?.textContent ?? '')
  const link = make('a', { href: '#conversations', dir: 'auto' }, title.slice(0, TITLE_CHARS).join(''))
  link.addEventListener('click', (event) => {
    event.preventDefault()
    event.stopPropagation()
    remember('conversations')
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
  const marks = [
    standing,
    card.pinned && 'pinned',
    card.spilled && 'spilled',
    card.untrusted && 'untrusted',
    typeof card.id === 'string' && 'global',
    card.doubts && 'doubtful',
  ]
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
  const toggle = make('button', { type: 'button', ariaExpanded: 'false' }, nameOf(card))
  const isLong = card.text.length > FOLD_CHARS || card.text.split('\n').length > FOLD_LINES
  const marks = marksOf(card).map((mark) => make('span', { className: `mark ${mark}` }, mark))
  if (card.standing) marks.push(make('span', { className: 'mark stale' }, card.standing))
  const words = [make('p', { dir: 'auto', className: isLong ? 'long' : '' }, ...highlighted(card.text))]
  if (card.sentence) words.push(make('p', { dir: 'auto', className: 'quiet cited' }, ...highlighted(card.sentence)))
  for (const doubt of card.doubts ?? []) words.push(make('p', { className: 'doubt' }, doubt))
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

/** @param {Card} card */
const isInPlace = (card) => marksOf(card).includes(place.value) || (place.value === 'doubtful' && card.standing)

function refresh() {
  const typed = search.value.trim().toLowerCase()
  const words = wordsOf(search.value)
  // `#12` names that card if there is one. `12` finds it too, beside the texts that hold 12.
  const named = cards.find((card) => nameOf(card) === typed)
  const wanted = { kind: kind.value, state: state.value, author: author.value, conversation: conversation.value }
  const passes = (/** @type {Card} */ card) =>
    (!wanted.kind || card.kind === wanted.kind) &&
    (!wanted.state || card.state === wanted.state) &&
    (!wanted.author || card.author === wanted.author) &&
    (!wanted.conversation || card.conversation === wanted.conversation) &&
    (!place.value || isInPlace(card))
  const holdsAll = (/** @type {Searchable | undefined} */ text) =>
    text && searched.length > 0 && searched.every((holds) => holds(text))
  // The last word may still be half typed, which is tried only if the whole words find nothing.
  for (const mayBeBegun of [false, true]) {
    searched = named ? [] : words.map((word, at) => testFor(word, mayBeBegun && at === words.length - 1))
    matches = cards.filter(
      (card, at) => passes(card) && (!typed || card === named || String(card.id) === typed || holdsAll(texts[at])),
    )
    if (matches.length > 0) break
  }
  shown = 0
  rows.replaceChildren()
  showPage()
}

/** The keys of one search make one step of the history. */
let isTyping = false

/**
 * Makes the filters and a section the next step of the history.
 * @param {string} section
 */
function remember(section, isKey = false) {
  const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value])
  const address = chosen.length > 0 ? `#${new URLSearchParams([...chosen, ['at', section]])}` : `#${section}`
  if (isKey && isTyping) history.replaceState(null, '', address)
  else if (address !== location.hash) history.pushState(null, '', address)
  isTyping = isKey
}

function refreshFromAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1))
  for (const control of controls) control.value = chosen.get(control.name) ?? ''
  isTyping = false
  refresh()
  if (controls.some((control) => control.value)) document.getElementById(chosen.get('at') ?? 'cards')?.scrollIntoView()
}

/** @param {{ search?: string, place?: string, of?: string }} wanted */
function showOnly(wanted) {
  for (const select of [kind, state, author]) select.value = ''
  search.value = wanted.search ?? ''
  place.value = wanted.place ?? ''
  conversation.value = wanted.of ?? ''
  refresh()
  remember('cards')
}

window.addEventListener('popstate', refreshFromAddress)
filters.addEventListener('input', (event) => {
  refresh()
  remember('cards', event.target === search)
})
filters.addEventListener('submit', (event) => event.preventDefault())
filters.addEventListener('reset', () => showOnly({}))
more.addEventListener('click', () => showPage()[0]?.querySelector('button')?.focus())

document.addEventListener('click', (event) => {
  const link = event.target
  if (!(link instanceof HTMLAnchorElement)) return
  event.preventDefault()
  if (link.dataset.search || link.dataset.place || link.dataset.of) {
    showOnly(link.dataset)
    filters.scrollIntoView()
    rows.querySelector('button')?.focus({ preventScroll: true })
    return
  }
  remember(link.hash.slice(1))
  const section = find(link.hash, HTMLElement)
  section.tabIndex = -1
  section.focus({ preventScroll: true })
  section.scrollIntoView()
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
