// The data that a program waits for, and the layouts of its records.

const LINE_BYTES = 64;
const MOST_DRAWN_LINES = 16;

function dataTitle(use) {
  const offsets = !use.type && use.offsets.length > 0 &&
    faint(use.record_bytes && ` every ${use.record_bytes} bytes,`, ` at offset ${use.offsets.join(', ')}`);
  const name = use.name || use.type ? html('code', {class: 'strong'}, use.name || use.type) : ['unnamed', use.mapping && `, in ${fileName(use.mapping)}`];
  return [name, use.name && use.type && html('code', {}, ` (${use.type})`), use.fields.length > 0 && html('code', {}, `: ${use.fields.join(', ')}`), offsets];
}

function sideText(side) {
  const what = side.fields.length ? side.fields.join(', ') : side.name;
  const threads = side.threads.length ? `thread ${side.threads.slice(0, 4).join(', ')} ` : '';
  const does = side.seconds === null ? `${threads}${side.action} ${what ? `${what} at ` : ''}offset ${side.offset}` : `waits ${secondsText(side.seconds)}`;
  return `${placeOf(side)} ${side.function || ''}: ${does}`;
}

// A row for each cache line. A long record keeps the lines that hold hot fields.
function layoutPicture(fields, bytes) {
  const lineOf = (offset) => Math.floor(offset / LINE_BYTES) * LINE_BYTES;
  const starts = bytes <= MOST_DRAWN_LINES * LINE_BYTES ? Array.from({length: Math.ceil(bytes / LINE_BYTES)}, (_, i) => i * LINE_BYTES)
    : [...new Set(fields.filter((field) => field.hot).map((field) => lineOf(field.offset)))].slice(0, MOST_DRAWN_LINES);
  const part = (from, to) => `left: ${100 * from / LINE_BYTES}%; width: ${100 * (to - from) / LINE_BYTES}%`;
  const box = (field, start) => html('span', {
    class: field.hot ? 'hot' : 'cold', style: part(Math.max(field.offset - start, 0), Math.min(field.offset + field.bytes - start, LINE_BYTES)),
    title: `${field.type || ''} ${field.name}: ${field.bytes} bytes at ${field.offset}${field.seconds ? `, ${secondsText(field.seconds)} of stalls` : ''}`}, field.name);
  return html('div', {class: 'layout'}, starts.map((start) => [faint(start), html('div', {},
    html('span', {class: 'hole', style: part(0, Math.min(bytes - start, LINE_BYTES)), title: 'a hole'}),
    fields.filter((field) => field.offset < start + LINE_BYTES && field.offset + field.bytes > start).map((field) => box(field, start)))]));
}

function recordOf(row, isOpen) {
  const changes = {split: 'With the hot fields in an array of their own', pad: 'With each thread\'s fields apart', reorder: 'In a better order'};
  const {proposal} = row;
  return html('details', {open: isOpen}, html('summary', {}, html('code', {class: 'strong'}, row.type), faint(` ${row.record_bytes} bytes, by cache line`)),
    layoutPicture(row.layout, row.record_bytes),
    proposal && [html('p', {}, `${changes[proposal.change] || proposal.change}, ${proposal.bytes} byte${proposal.bytes === 1 ? '' : 's'}`, row.gain && [': about ', html('strong', {}, gainText(row.gain)), ' less CPU time'], '.'),
      layoutPicture(proposal.fields, proposal.bytes)]);
}

function showData(data) {
  const rows = data.filter((row) => row.percent >= 0.5);
  if (!rows.length) return;
  const cells = (row) => [percentText(row.percent), dataTitle(row), row.bytes !== null && bytesText(row.bytes),
    html('span', {class: 'cause'}, row.shared ? 'shared' : (row.level || '').toUpperCase()), row.used_percent !== null && percentText(row.used_percent),
    [...new Set(row.accesses.map(placeOf))].slice(0, 2).join(', ')];
  const records = rows.filter((row) => row.layout.length && rows.find((other) => other.type === row.type && other.layout.length) === row);
  section('Data', note('Stalls as a share of the CPU time. "Used" is the part of each fetched cache line that is then read or written.'),
    firstOf(rows, 6, (some) => table(['>time', 'data', '>size', 'from', '>used', 'at'], some.map(cells))),
    records.length > 0 && html('div', {class: 'legend'}, ['hot', 'cold', 'hole'].map((kind) => html('span', {}, html('span', {class: `swatch ${kind}`}), kind))),
    records.map((row, number) => recordOf(row, number === 0 || row.proposal !== null)));
}
