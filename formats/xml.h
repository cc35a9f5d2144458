/* Reads XML that is only elements and attributes, as a stream, through libxml2.
 *
 * Comments and processing instructions are skipped, and text is refused or skipped. DOCTYPEs are
 * refused, so there are no entities and no other file is ever read. Errors have the status
 * GRAPHRUN_ERROR_GRAPH. */
#pragma once

#include "core/error.h"

typedef struct XmlAttribute {
  const char *name, *value;
  int line;
} XmlAttribute;

typedef struct XmlElement {
  const char *name;
  int line;  /* of its '<' */
  int depth; /* 0 for the root */
  const XmlAttribute *attributes;
  int attribute_count;
  bool skips_text; /* a visitor sets it, for the rest of the document */
} XmlElement;

/* Called with each start tag, which lasts only for the call. Returning false ends the reading. */
typedef bool XmlVisitor(void *context, XmlElement *element, Error *error);

/* Null if the element has no such attribute. */
const char *xml_attribute(const XmlElement *element, const char *name);

bool xml_read_file(const char *path, XmlVisitor *visit, void *context, Error *error);
bool xml_read_text(const char *text, size_t size, XmlVisitor *visit, void *context, Error *error);
