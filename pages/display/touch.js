// A finger on a chart scrolls the page, where Plotly would zoom. A tap still reaches it, as a click.
window.oddsboardTouch ??= ["touchstart", "touchmove", "touchend"].map(kind => document.addEventListener(kind, event => {
  if (event.target.closest?.(".js-plotly-plot")) event.stopPropagation();
}, {capture: true, passive: true}));
