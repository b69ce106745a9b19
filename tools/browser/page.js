// This runs in an isolated world of each frame, where the page's own scripts can
// neither see nor change it. It reads the accessibility tree from the DOM, since
// fetching Chromium's takes seconds on a large page.
(() => {
  const refs = new WeakMap(), elements = new Map(), id = Math.random().toString(36);
  const words = (list) => new Set(list.split(' '));
  const controls = words('button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem');
  const regions = words('alert alertdialog dialog menu navigation main search status tablist');
  const unseen = words('script style noscript template head datalist');
  const tagRoles = { button: 'button', summary: 'button', textarea: 'textbox', select: 'select', nav: 'navigation', main: 'main', dialog: 'dialog', iframe: 'frame', frame: 'frame', img: 'img', canvas: 'canvas' };
  const inputRoles = { button: 'button', submit: 'button', reset: 'button', image: 'button', checkbox: 'checkbox', radio: 'radio', range: 'slider', text: 'textbox', search: 'searchbox' };
  const valueTypes = words('date time datetime-local month week color range');
  const maxLine = 600;

  const tidy = (text) => (text ?? '').replace(/\s+/g, ' ').trim();
  const quote = (text, limit = 120) => JSON.stringify(text.length > limit ? text.slice(0, limit).toWellFormed() + '…' : text);
  const parentOf = (node) => node.assignedSlot ?? node.parentNode ?? node.host;
  const within = (node, ancestor) => !!node && (node === ancestor || within(parentOf(node), ancestor));
  const childrenOf = (el) => el.shadowRoot?.childNodes ?? (el.assignedNodes?.().length ? el.assignedNodes() : el.childNodes);
  const focused = (el = document.activeElement) => el?.shadowRoot?.activeElement ? focused(el.shadowRoot.activeElement) : el;
  const isDisabled = (el) => el.matches(':disabled') || el.ariaDisabled === 'true';
  const isField = (el) => el.matches('input, textarea, select');
  // Of several modal dialogs only the uppermost is live, and its backdrop fills the window.
  const topModal = () => document.elementFromPoint(0, 0)?.closest('dialog:modal') ?? document.querySelector('dialog:modal');

  // scrollerOf returns whatever scrolls around an element, or around the middle of the window.
  function scrollerOf(box = document.elementFromPoint(innerWidth / 2, innerHeight / 2)) {
    while (box && !(box instanceof Element && box !== document.body && box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY))) box = parentOf(box);
    return box ?? (document.scrollingElement?.scrollHeight > innerHeight ? document.scrollingElement : document.body);
  }

  function roleOf(el) {
    if (el.localName === 'select') return 'select';
    const stated = el.getAttribute('role')?.split(' ')[0];
    if (stated && stated !== 'none' && stated !== 'presentation') return stated;
    if (el.localName === 'input') return inputRoles[el.type] ?? el.type;
    if (el.localName === 'a') return el.hasAttribute('href') ? 'link' : '';
    if (el.isContentEditable && !el.parentElement?.isContentEditable) return 'textbox';
    return tagRoles[el.localName] ?? '';
  }

  function textOf(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeType !== Node.ELEMENT_NODE || unseen.has(node.localName) || node.ariaHidden === 'true' || isField(node)) return '';
    const { display } = getComputedStyle(node);
    if (display === 'none') return '';
    const text = node.ariaLabel ?? node.getAttribute('alt') ?? Array.from(childrenOf(node), textOf).join('');
    return display === 'inline' && node.localName !== 'br' ? text : ` ${text} `;
  }

  // nameOf follows the order of the W3C's accessible name computation.
  function nameOf(el, fromContent) {
    const join = (nodes) => tidy(Array.from(nodes ?? [], (node) => textOf(node) || node.textContent).join(' '));
    return join(el.ariaLabelledByElements) || tidy(el.ariaLabel) || join(el.labels) || tidy(el.getAttribute('alt')) ||
      (el.localName === 'input' && inputRoles[el.type] === 'button' && (el.value || el.type)) ||
      (fromContent && join([el])) || tidy(el.getAttribute('title')) || tidy(el.getAttribute('placeholder'));
  }

  function describe(el, role) {
    const editable = isField(el) || el.isContentEditable;
    const name = nameOf(el, !editable && role !== 'frame' && role !== 'listbox');
    const parts = [role, name && quote(name)];
    if (role === 'select') {
      const labels = (options) => Array.from(options, (o) => quote(o.label, 60));
      parts.push('value=' + labels(el.selectedOptions), 'options=' + labels(el.options).slice(0, 20), el.length > 20 && `and ${el.length - 20} more`);
    } else if (editable && !['button', 'checkbox', 'radio'].includes(role)) {
      const value = el.value ?? el.innerText;
      parts.push(value && 'value=' + (el.type === 'password' ? '(hidden)' : quote(value, 300)));
    } else if (el.ariaValueText ?? el.ariaValueNow) {
      parts.push('value=' + quote(el.ariaValueText ?? el.ariaValueNow));
    }
    const expanded = el.localName === 'summary' ? String(el.parentNode.open) : el.ariaExpanded;
    parts.push((el.checked === true || el.ariaChecked === 'true') && 'checked', el.ariaSelected === 'true' && 'selected', el.ariaPressed === 'true' && 'pressed',
      { true: 'expanded', false: 'collapsed' }[expanded], isDisabled(el) && 'disabled', el.required && 'required',
      el.ariaInvalid === 'true' ? 'invalid' : editable && el.matches(':user-invalid') && 'invalid=' + quote(el.validationMessage));
    return parts.filter(Boolean).join(' ');
  }

  // outline returns the lines of the page. New refs count up from next. With plain
  // set there is only text, and a frame's line is only the mark of its place.
  function outline(next, plain, root) {
    const lines = [], frames = [];
    let line = '', prefix = '', top = -1, closest = Infinity;
    const flush = () => {
      for (let rest = line.trimEnd(); rest.trim(); prefix = '') {
        let end = rest.length <= maxLine ? rest.length : rest.lastIndexOf(' ', maxLine) + 1 || maxLine;
        const open = rest.lastIndexOf('[', end);
        if (end < rest.length && open > 0 && rest.indexOf(']', open) >= end) end = open;
        lines.push((prefix + rest.slice(0, end).trimEnd()).toWellFormed());
        rest = rest.slice(end);
      }
      line = '';
    };
    const add = (text) => { line += line === '' || line.endsWith(' ') ? text.trimStart() : text; };
    const refOf = (el) => {
      if (!refs.has(el)) {
        refs.set(el, next);
        elements.set(next++, new WeakRef(el));
      }
      return refs.get(el);
    };
    // Many applications keep the window still, and scroll a pane in it.
    const pane = scrollY > 0 ? null : scrollerOf(), scrolled = scrollY > 0 || pane?.scrollTop > 0;
    const edge = pane?.getBoundingClientRect().top ?? 0;

    // Text that is part of a control's name is not said again: named is set below one.
    function visit(node, outer, named, inRow) {
      if (node instanceof HTMLFormElement) { // Its fields' names, such as "role", hide its own properties.
        const style = getComputedStyle(node), gap = style.display === 'block' && !named && !inRow ? flush : () => {};
        if (style.display === 'none') return;
        gap();
        for (const child of Reflect.get(Node.prototype, 'childNodes', node)) visit(child, { ...outer, visibility: style.visibility }, named, inRow);
        return gap();
      }
      if (node.nodeType === Node.TEXT_NODE) {
        if (named || outer.visibility !== 'visible') return;
        if (outer.whiteSpaceCollapse === 'collapse') return add(node.data.replace(/\s+/g, ' '));
        return node.data.split('\n').forEach((part, i) => { if (i) flush(); line += part; });
      }
      if (node.nodeType !== Node.ELEMENT_NODE || unseen.has(node.localName) || node.ariaHidden === 'true') return;
      const el = node, tag = el.localName, style = getComputedStyle(el), { display } = style;
      if (display === 'none' || style.contentVisibility === 'hidden') return;
      const visible = style.visibility === 'visible', stated = roleOf(el);
      const isControl = controls.has(stated) || isField(el);
      const clickable = !isControl && tag !== 'label' && tag !== 'body' && (el.hasAttribute('onclick') || !named && style.cursor === 'pointer' && outer.cursor !== 'pointer');
      const role = clickable ? 'clickable' : stated;
      const block = !display.startsWith('inline') && display !== 'contents' || tag === 'br';
      const gap = !block || named ? () => {} : inRow ? () => add(' ') : flush;

      if (display === 'table-cell' && line.trim()) add(' | ');
      gap();
      if (scrolled && block && closest > 0) {
        const box = el.getBoundingClientRect(), distance = Math.abs(box.top - edge);
        if (box.height && distance < closest && style.position !== 'fixed' && style.position !== 'sticky' && outer.flows) [top, closest] = [lines.length, distance];
      }
      if (!visible) { // Its children may still show.
      } else if (role === 'frame') {
        flush();
        frames.push({ line: lines.length, ref: refOf(el) });
        return lines.push(plain ? 'frame:' : `[${refOf(el)} ${describe(el, role)}]`);
      } else if (plain) {
        if (isField(el)) return;
      } else if (isControl || clickable) {
        const long = !isField(el) && el.textContent.length > 120 && tidy(el.textContent).length > 120;
        add(`[${refOf(el)} ${long && clickable ? role : describe(el, role)}]`);
        if (isField(el) || el.isContentEditable) return gap();
        named = !long && role !== 'listbox' && role !== 'combobox';
      } else if (role === 'img' || role === 'canvas') {
        const name = nameOf(el);
        if (!named && (name || role === 'canvas')) add(`(${role} ${quote(name)})`);
      } else if (regions.has(role) && !inRow && el.hasChildNodes()) {
        flush();
        const name = nameOf(el);
        lines.push(role + (name ? ' ' + quote(name) : '') + ':');
      } else if (tag === 'label' && el.control?.checkVisibility() && !el.control.ariaLabel) {
        named = true;
      } else if (tag === 'label' && el.control && !el.control.checkVisibility()) { // A styled stand-in for its control.
        add(`[${refOf(el)} ${describe(el.control, roleOf(el.control))}]`);
        named = true;
      }
      const level = /^h[1-6]$/.test(tag) ? +tag[1] : role === 'heading' ? +el.ariaLevel || 2 : 0;
      const marks = !named && !inRow && (level || tag === 'li');
      if (marks) prefix = level ? '#'.repeat(Math.min(level, 6)) + ' ' : '- ';

      const inherited = { visibility: style.visibility, whiteSpaceCollapse: style.whiteSpaceCollapse, cursor: style.cursor,
        flows: el === pane || outer.flows && style.position !== 'fixed' && style.position !== 'sticky' };
      // A row of data is one line. A table that lays out a page is not.
      const row = inRow || display === 'table-row' && el.textContent.length < maxLine;
      for (const child of tag === 'details' && !el.open ? el.querySelectorAll(':scope > summary') : childrenOf(el)) visit(child, inherited, named, row);
      gap();
      if (marks) prefix = '';
    }

    const start = root ? elementOf(root) : topModal() ?? document.documentElement;
    if (start) visit(start, { visibility: 'visible', flows: !pane }, false, false);
    flush();
    if (root && start.href) lines.push('Links to ' + start.href);
    if (root && start.options) for (const option of start.options) lines.push(option.label.toWellFormed());
    else if (root && isField(start) && start.type !== 'password') lines.push(...start.value.toWellFormed().split('\n'));
    return { id, next, lines, frames, top: Math.max(top, 0), url: location.href, title: tidy(document.title).slice(0, 200).toWellFormed(),
      focus: refs.get(focused()) ?? 0, type: document.contentType, status: performance.getEntriesByType('navigation')[0]?.responseStatus ?? 0 };
  }

  // A thrown string is an error for the model, from before anything was done.
  const refuse = (text) => { throw text; };

  function elementOf(ref) {
    const el = elements.get(ref)?.deref();
    return el?.isConnected ? el : refuse(`ref ${ref} is stale: its element has left the page. Take a snapshot for the current refs`);
  }

  function usable(ref) {
    const el = elementOf(ref);
    if (isDisabled(el)) refuse(`ref ${ref} is disabled. Something else on the page may have to be filled in first`);
    if (!el.checkVisibility({ visibilityProperty: true })) refuse(`ref ${ref} is hidden. Open the menu or section that holds it`);
    return el;
  }

  // painted waits for two frames, by when a scroll has reached the screen.
  const painted = () => new Promise((done) => {
    requestAnimationFrame(() => requestAnimationFrame(done));
    setTimeout(done, 250);
  });

  // coverOf returns what a click at a point would hit instead of el, if anything.
  function coverOf(el, x, y) {
    let hit = document.elementFromPoint(x, y);
    for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
    const slotted = hit?.shadowRoot && within(el, hit) && el.querySelector('slot'); // Text in a slot counts as its host.
    const labelled = Array.from(el.labels ?? []).some((label) => within(hit, label) && !label.contains(hit.closest('a[href], button')));
    if (slotted || within(hit, el) || labelled) return '';
    return hit ? `<${hit.localName}> ${quote(tidy(textOf(hit)), 80)}` : 'the edge of the window';
  }

  // boxesOf returns the boxes of an element, and then those of its children and its text.
  function boxesOf(el) {
    const content = new Range();
    content.selectNodeContents(el);
    return [...el.getClientRects(), ...content.getClientRects()];
  }

  const covered = (ref, cover) => refuse(`ref ${ref} is covered by ${cover}. Close or answer that first, or press Escape; a snapshot has its refs`);

  return {
    outline,
    element: elementOf,

    label(ref) {
      const el = elementOf(ref);
      return describe(el, roleOf(el) || 'clickable') + (el.href ? ', which leads to ' + el.href : '');
    },

    // point brings an element into view, and returns where a click will hit it.
    async point(ref) {
      const el = usable(ref);
      let cover;
      // A styled checkbox is often put out of sight, and clicked by its label.
      for (const target of [el, ...el.labels ?? []]) for (const block of ['', 'center', 'end', 'start']) {
        if (block) target.scrollIntoView({ block, inline: 'center', behavior: 'instant' });
        else target.scrollIntoViewIfNeeded();
        const place = () => JSON.stringify(target.getBoundingClientRect());
        for (let tries = 0, before; tries < 20 && before !== (before = place()); tries++) await painted();
        for (const box of boxesOf(target)) {
          if (!box.width || !box.height) continue;
          const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2, y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
          const instead = coverOf(el, x, y);
          if (!instead) return { x, y };
          cover ??= instead;
        }
      }
      covered(ref, cover ?? 'nothing, but has no size');
    },

    // through maps a point in a frame to the document that holds the frame.
    async through(ref, inner) {
      await painted();
      const el = elementOf(ref), box = el.getBoundingClientRect(), style = getComputedStyle(el), scale = box.width / el.offsetWidth;
      const x = box.left + (el.clientLeft + parseFloat(style.paddingLeft) + inner.x) * scale;
      const y = box.top + (el.clientTop + parseFloat(style.paddingTop) + inner.y) * scale;
      const cover = coverOf(el, x, y);
      return cover ? covered(ref, cover) : { x, y };
    },

    focus: (ref) => usable(ref).focus(),

    // prepare selects a field's content, so that typing replaces it. Dates and the
    // like take no typing, so it fills those in itself and returns false.
    prepare(ref, text) {
      const el = usable(ref);
      const takesText = el.localName === 'input' ? !['button', 'checkbox', 'radio', 'file'].includes(inputRoles[el.type] ?? el.type) : el.localName === 'textarea' || el.isContentEditable;
      if (!takesText || el.readOnly) refuse(`ref ${ref} takes no text: it is a ${el.readOnly ? 'read-only ' : ''}${roleOf(el) || 'plain element'}. Use click or select`);
      if (valueTypes.has(el.type)) {
        const before = el.value;
        el.value = text;
        if (el.value !== text.toLowerCase() && el.value !== text) {
          el.value = before;
          refuse(`a ${el.type} field does not take ${quote(text)}. Write dates as 2030-12-31, times as 23:59 and colours as #ff0000`);
        }
      }
      el.focus();
      if (el.getRootNode().activeElement !== el) refuse(`ref ${ref} does not take the focus. A dialog may be in front of it; take a snapshot`);
      if (valueTypes.has(el.type)) return !this.announce(el);
      el.select ? el.select() : getSelection().selectAllChildren(el);
      return true;
    },

    announce: (el) => ['input', 'change'].map((type) => el.dispatchEvent(new Event(type, { bubbles: true, composed: true }))),

    select(ref, text) {
      const el = usable(ref);
      if (el.localName !== 'select') refuse(`ref ${ref} is not a select. Click it, and then click the option`);
      const options = Array.from(el.options).filter((o) => !isDisabled(o));
      const chosen = (el.multiple ? text.split('\n') : [text]).map((name) =>
        options.find((o) => o.label === name) ?? options.find((o) => o.value === name) ?? options.find((o) => o.label.toLowerCase() === tidy(name).toLowerCase()) ??
        refuse(`there is no option ${quote(name)}. Choose from ${options.slice(0, 50).map((o) => quote(o.label)).join(', ')}; read with this ref lists all`));
      el.selectedIndex = -1;
      for (const option of chosen) option.selected = true;
      this.announce(el);
    },

    // scroll brings an element into view or, given a direction, moves what scrolls around it.
    scroll(ref, direction) {
      if (ref && !direction) return elementOf(ref).scrollIntoView({ behavior: 'instant' });
      const box = scrollerOf(ref ? elementOf(ref) : undefined);
      const page = Math.min(box.clientHeight, innerHeight) * 0.9;
      box.scrollBy({ top: { up: -page, top: -box.scrollHeight, bottom: box.scrollHeight }[direction] ?? page, behavior: 'instant' });
    },

    // rest returns once the page is parsed and has not changed for quiet milliseconds,
    // or after limit, as some pages never stop.
    rest: (quiet, limit) => new Promise((done) => {
      let timer;
      const end = () => { observer.disconnect(); done(location.href); };
      const restart = () => { clearTimeout(timer); timer = setTimeout(() => document.readyState === 'loading' ? restart() : end(), quiet); };
      const observer = new MutationObserver(restart);
      observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
      setTimeout(end, limit);
      restart();
    }),
  };
})()
