/* page_threads: adds to the page's data the busiest threads, each with its figures and its calls.
 */
#pragma once

#include "views/export/html/page_data.h"

/* Adds members to an object, with a comma after each. */
void page_add_threads(struct page_data *page);
