// What a browser gets without the token.

import { empty, fill, h } from "./dom.js";

fill(
  document.querySelector("main"),
  h("h1.unseen", "The token is missing or wrong"),
  empty(
    "This address lacks its token",
    "Open the address that ",
    h("code", "mendloop up"),
    " printed. Or add ",
    h("code", "?token="),
    " and the contents of ",
    h("code", ".mendloop/store/web-token"),
    " to this one.",
  ),
);
