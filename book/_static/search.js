// Sphinx finds the pages. We show the passage of each that matches best, and link straight to it.
(() => {
  const folder = new URL(".", document.currentScript.src), site = new URL("..", folder);
  let passages = null, asked = false;
  window.showPassages = (all) => { passages = all; describeAll(); };

  function queryWords() {
    const typed = document.querySelector("#pst-search-dialog[open] input")?.value;
    return splitQuery(typed ?? new URLSearchParams(location.search).get("q") ?? "")
      .map((word) => word.toLowerCase()).filter((word) => !stopwords.includes(word));
  }

  function stemOf(word) {
    const stem = new Stemmer().stemWord(word);
    return word.startsWith(stem) ? stem : stem.slice(0, -1);
  }

  function describe(item, typed) {
    const stems = typed.map(stemOf), marked = [...new Set([...typed, ...stems])];
    const link = item.querySelector("a"), url = new URL(link.href);
    const own = passages[url.pathname.slice(site.pathname.length).replace(/\.html$/, "")] ?? [];
    const matches = ([, words]) => stems.filter((stem) => words.toLowerCase().includes(stem));
    const best = own.reduce((a, b) => matches(b).length > matches(a).length ? b : a, ["", ""]);
    url.searchParams.set("highlight", marked.join(" "));
    if (!url.hash && best[0]) {  // a heading or a name of the API has an anchor already
      const [anchor, words] = best, at = words.toLowerCase().indexOf(matches(best)[0]);
      const start = at < 90 ? 0 : words.indexOf(" ", at - 90) + 1, end = words.indexOf(" ", start + 240);
      const excerpt = item.appendChild(document.createElement("p"));
      excerpt.className = "context";
      excerpt.textContent = (start ? "… " : "") + (end < 0 ? words.slice(start) : `${words.slice(start, end)} …`);
      for (const stem of marked) _highlightText(excerpt, stem, "highlighted");
      url.hash = anchor;
    }
    link.href = url;
    item.dataset.described = "";
  }

  function describeAll() {
    const items = document.querySelectorAll("ul.search > li:not([data-described])");
    if (items.length && !asked) {
      asked = true;
      document.head.appendChild(document.createElement("script")).src = new URL("passages.js", folder);
    }
    if (passages && items.length) items.forEach((item) => describe(item, queryWords()));
  }

  const wanted = new URLSearchParams(location.search).get("highlight");
  addEventListener("DOMContentLoaded", () => {
    for (const results of document.querySelectorAll("#search-results, #pst-search-dialog"))
      new MutationObserver(describeAll).observe(results, { childList: true, subtree: true });
  });
  addEventListener("load", async () => {
    const passage = wanted && document.getElementById(location.hash.slice(1));
    if (!passage) return;
    for (let fold = passage; (fold = fold.parentElement?.closest("details"));) fold.open = true;
    for (const stem of wanted.split(" ").filter(Boolean)) _highlightText(passage, stem, "highlighted");
    await window.MathJax?.startup?.promise;  // formulas change the height of all that is above
    passage.scrollIntoView({ block: passage.offsetHeight < innerHeight / 2 ? "center" : "start", behavior: "instant" });
  });
})();
