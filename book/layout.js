// Keeps tables and screenshots readable on a narrow screen. layout.css has the styles.
(() => {
    // Lengths in characters.
    const SHORT_VALUE = 30;
    const SENTENCE = 60;
    // A sentence in a column of fewer pixels has a word or two on each line.
    const NARROWEST_PROSE = 150;

    function labelCells(table) {
        const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
        for (const cell of table.querySelectorAll("td")) {
            if (headings[cell.cellIndex]) cell.dataset.heading = headings[cell.cellIndex];
        }
        for (let column = 1; column < headings.length; column++) {
            const cells = [...table.querySelectorAll(`td:nth-child(${column + 1})`)];
            if (cells.every((cell) => cell.textContent.length <= SHORT_VALUE)) {
                cells.forEach((cell) => cell.classList.add("short"));
            }
        }
    }

    function stackIfCramped(table) {
        table.classList.remove("stacked");
        const isSqueezed = (cell) =>
            cell.textContent.length > SENTENCE && cell.offsetWidth < NARROWEST_PROSE;
        const overflows = table.offsetWidth > table.parentElement.clientWidth;
        const isCramped = overflows || [...table.querySelectorAll("td")].some(isSqueezed);
        table.classList.toggle("stacked", isCramped);
    }

    const main = document.querySelector("main");
    const tables = main.querySelectorAll(".table-wrapper > table");
    tables.forEach(labelCells);

    const fitTables = () => tables.forEach(stackIfCramped);
    fitTables();
    document.fonts.addEventListener("loadingdone", fitTables);
    // Opening the sidebar changes the width too, so the window's own event is not enough.
    let width = main.clientWidth;
    new ResizeObserver(() => {
        if (main.clientWidth === width) return;
        width = main.clientWidth;
        requestAnimationFrame(fitTables);
    }).observe(main);

    // A screenshot cannot be redrawn for a phone, so a tap opens it at full size.
    for (const image of main.querySelectorAll('img[src$=".png"]:not(a img)')) {
        const link = Object.assign(document.createElement("a"), { href: image.src });
        image.replaceWith(link);
        link.append(image);
    }
})();
