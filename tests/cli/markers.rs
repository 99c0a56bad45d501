//! CommonMark decides what is code, a quotation or a comment.
